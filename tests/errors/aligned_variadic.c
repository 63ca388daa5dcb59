struct line { _Alignas(64) char bytes[64]; };
void show(int count, ...);
void pass(struct line *line) { show(1, *line); }
