// Profiles a program by adding three lines: the include, the scope, and one in its build.
//
//     cc -O2 -g three_lines.c $(pkg-config --cflags --libs pyrometer) && ./a.out
//
// Then open profile.html.
#include <pyrometer.h>
#include <stdio.h>

static unsigned collatz_steps(unsigned long n)
{
    unsigned steps = 0;
    for (; n > 1; steps++)
        n = n % 2 ? 3 * n + 1 : n / 2;
    return steps;
}

int main(void)
{
    PYRO_PROFILE_SCOPE("profile.html", NULL);

    unsigned most = 0;
    for (unsigned long n = 1; n < 1000000; n++) {
        unsigned steps = collatz_steps(n);
        most = steps > most ? steps : most;
    }
    printf("the longest chain has %u steps\n", most);
    return 0;
}
