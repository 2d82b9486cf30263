/* Results to and from JSON, which holds everything. docs/results.md describes the fields. */
#pragma once

#include "base/source.h"
#include "results/formats/json_text.h"
#include "results/results.h"

#define RESULTS_FORMAT "smpsim-results"

enum { RESULTS_VERSION = 1 };

/* These return false if memory runs out. Write errors are left on the stream. */
bool json_write(FILE *out, const Results *results);
bool json_write_styled(JsonStyle style, const Results *results);

/* The results own all their texts, and must be freed either way. */
bool json_read(Source *source, Results *results, Error *error);
