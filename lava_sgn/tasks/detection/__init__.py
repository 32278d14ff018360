"""Finding actions in a continuous stream, frame by frame."""
