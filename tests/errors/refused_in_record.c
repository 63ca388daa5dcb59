struct quad { _Float128 value; };
void take(struct quad);
void pass_on(struct quad *quad) { take(*quad); }
