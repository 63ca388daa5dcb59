char check[sizeof(int) == 3 ? 1 : -1];
