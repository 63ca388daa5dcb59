// weir graph --diff --stage=simplified
// weir graph --diff --stage=simplified -fno-rule=sub_self
// weir graph --diff --stage=inlined --function=clamp
// weir graph --diff --stage=decided --function=clamp -fchoose=select
// weir graph --diff --stage=placed --function=clamp
static int twice(int value) {
    int sum = value + value;
    return sum;
}

int clamp(int x, int most) {
    int nothing = x - x;
    int y = twice(x) + nothing;
    if (y > most)
        y = most;
    return y;
}
