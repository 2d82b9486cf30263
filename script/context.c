#include "script/context.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

void script_raise_at(Script *script, const char *place) {
    error_prefix(script->error, "%s: ", place);
    script_raise(script);
}

void script_fail(Script *script, const char *place, const char *format, ...) {
    error_set(script->error, ERROR_INPUT, "%s: ", place);
    va_list arguments;
    va_start(arguments, format);
    error_append_list(script->error, format, arguments);
    va_end(arguments);
    script_raise(script);
}

void *script_need(Script *script, void *pointer) {
    if (pointer)
        return pointer;
    (void)FAIL_NO_MEMORY(script->error);
    script_raise(script);
}

static void add_note(Script *script, Note note) {
    Scenario *scenario = script->scenario;
    for (size_t i = 0; i < scenario->notes.count; i++)
        if (strcmp(scenario->notes.items[i].text, note.text) == 0)
            return;
    note.text = KEPT_FORMAT(script, "%s", note.text);
    if (!ARRAY_PUSH(scenario->notes, note))
        script_need(script, NULL);
}

void script_note(Script *script, const char *text) {
    add_note(script, (Note){.text = text});
}

void script_warn(Script *script, const char *text) {
    add_note(script, (Note){text, .is_warning = true});
}

void script_doubt(Script *script, const char *text) {
    add_note(script, (Note){text, .is_warning = true, .lowers_confidence = true});
}

void script_note_file(Script *script, const char *path) {
    if (!ARRAY_PUSH(script->scenario->files, KEPT_FORMAT(script, "%s", path)))
        script_need(script, NULL);
}

const char *script_path_beside(Script *script, const char *file, const char *path) {
    int folder_length = file && path[0] != '/' ? (int)(file_name_of(file) - file) : 0;
    return SCRATCH_FORMAT(script, "%.*s%s", folder_length, file ? file : "", path);
}
