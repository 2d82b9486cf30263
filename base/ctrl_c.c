#include "base/ctrl_c.h"

#include <stdio.h>

static volatile sig_atomic_t was_pressed;

void ctrl_c_note(const siginfo_t *details) {
    if (details->si_signo == SIGINT && details->si_code == SI_KERNEL)
        was_pressed = 1;
}

void ctrl_c_pass_on(int status) {
    if (!was_pressed || status != 128 + SIGINT)
        return;
    fflush(NULL);
    signal(SIGINT, SIG_DFL);
    raise(SIGINT);
}
