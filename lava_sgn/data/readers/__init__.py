"""One reader for each kind of file. A reader's errors leave the file's name to `blaming`."""
