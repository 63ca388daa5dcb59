typedef _Alignas(16) int wide;
