"""One file a label format, each with its reader and its writer."""
