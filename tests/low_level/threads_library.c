_Thread_local int shared_name = 3;
static _Thread_local int count = 100;
static __thread int step __attribute__((tls_model("initial-exec"))) = 1;

int count_in_library(void) {
    shared_name += *(volatile int *)&step;
    return count++;
}
