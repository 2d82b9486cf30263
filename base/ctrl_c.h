/* A shell goes on with its loop or script after Ctrl-C, unless the command died of that signal. */
#pragma once

#include <signal.h>

/* For each signal that smpsim takes. It may be called in a handler. */
void ctrl_c_note(const siginfo_t *details);

/* Dies of the signal, if the terminal has sent it and the exit status would say so. */
void ctrl_c_pass_on(int status);
