"""One reader for each kind of file. A reader's errors omit the file's name, which `blaming` adds."""
