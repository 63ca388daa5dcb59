_Static_assert(sizeof(char) == 2, "a char has two bytes");
