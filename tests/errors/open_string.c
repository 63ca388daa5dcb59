const char *s = "never closed;
