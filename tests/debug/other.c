struct point { float x; short y; } origin = {1.5f, 2};
