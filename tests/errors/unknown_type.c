size_t length;
