/* Two loops too tight to time from Python. Each prints CPU nanoseconds per round.
 *
 *   loops cycle       one add that waits for the one before it: a clock cycle
 *   loops page FILE   what an SLRU miss asks of the kernel: open, read 8 kB, close
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static double cpu_nanos(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

static double cycle(void) {
    const long rounds = 600000, adds = 50;
    long sum = 0, step = 1;
    /* The step stays in a register, since some CPUs fold chains of constant adds. */
    __asm__ volatile("" : "+r"(step));
    double start = cpu_nanos();
    for (long i = 0; i < rounds; i++) {
#pragma GCC unroll 50
        for (long j = 0; j < adds; j++) {
            sum += step;
            __asm__ volatile("" : "+r"(sum));
        }
    }
    return (cpu_nanos() - start) / (rounds * adds);
}

static double page(const char *path) {
    const long rounds = 50000;
    static char buffer[8192];
    double start = cpu_nanos();
    for (long i = 0; i < rounds; i++) {
        int file = open(path, O_RDONLY);
        if (pread(file, buffer, sizeof buffer, i % 32 * sizeof buffer) != sizeof buffer)
            return -1;
        close(file);
    }
    return (cpu_nanos() - start) / rounds;
}

int main(int argc, char **argv) {
    double nanos = argc == 3 && !strcmp(argv[1], "page") ? page(argv[2]) : cycle();
    printf("%f\n", nanos);
    return nanos < 0;
}
