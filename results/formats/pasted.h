/* What the readers of other tools' tables share. People bring those inside a mail, a chat message
 * or a terminal's log, with other text around them. */
#pragma once

#include "base/names.h"
#include "base/source.h"
#include "results/results.h"

typedef struct {
    Source *source;
    Results *results;
    ARRAY(LockResult) locks;
    Names names; /* of those */
    Error *error;
} PastedTable;

/* The results get one run, in steps of 1 ns, and must be freed either way. */
bool pasted_open(PastedTable *table, Source *source, const char *tool, Results *results,
                 Error *error);

/* Moves the locks into that run. To be called whatever has failed since opening. */
void pasted_close(PastedTable *table);

/* Hands over each line, without a mail's quote marks and without blanks at either end. The place
 * is put before any error. */
typedef bool LineReader(void *reader, char *line);
bool pasted_read_lines(PastedTable *table, LineReader *read_line, void *reader);

char *pasted_trim(char *text);

/* A copy that lasts as long as the results. NULL, with the error set, if it is no proper name. */
const char *pasted_keep_name(PastedTable *table, const char *text);

/* A row of which nothing is known yet, or NULL. If the name is taken, with this suffix or with
 * that of a partner yet to come, the row gets a number before its suffix. */
LockResult *pasted_add_half(PastedTable *table, const char *name, const char *suffix,
                            const char *partners);

static inline LockResult *pasted_add_lock(PastedTable *table, const char *name) {
    return pasted_add_half(table, name, "", "");
}

/* Reads a number that is a word of its own, and the blanks after it. NULL if there is none. */
const char *pasted_number(const char *text, double *number);
