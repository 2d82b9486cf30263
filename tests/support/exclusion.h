/* Watches every hold of a run. */
#pragma once

/* Runs the scenario `return { KEYS }`, and fails if two holds that exclude each other overlap. */
void assert_exclusion(const char *keys);
