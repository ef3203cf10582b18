"""Records and numbers as lines of styled text. Nothing here knows of widgets or the backend."""
