extern volatile int values[2], same_values[2];
int first(void), call_hook(void);

int hook(void) { return 2; }

int main(void) {
    same_values[1] = 7;
    return !(values[1] == 7 && same_values[0] == 3 && first() == 1 && call_hook() == 2);
}
