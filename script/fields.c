#include "script/fields.h"

#include <ctype.h>
#include <string.h>

#include "base/limits.h"
#include "base/text.h"

Setting *section_new(Script *script, Section section) {
    return SCRATCH_NEW(script, Setting, section.count);
}

const Field *section_find(Script *script, Section section, Key key, const char *place) {
    if (!key.text)
        script_fail(script, place, "a value without a key does not belong here; write KEY = VALUE");
    for (size_t i = 0; i < section.count; i++)
        if (strcmp(key.text, section.fields[i].key) == 0)
            return &section.fields[i];
    Spelling spelling = {.word = key.text};
    for (size_t i = 0; i < section.count; i++)
        spelling_offer(&spelling, section.fields[i].key);
    error_set(script->error, ERROR_INPUT, "unknown key");
    spelling_advise(&spelling, script->error);
    script_raise_at(script, place);
}

void section_overlay(Section section, Setting *settings, const Setting *later) {
    for (size_t i = 0; later && i < section.count; i++)
        if (later[i].place)
            settings[i] = later[i];
}

static Ticks ticks_of(Script *script, const Field *field, const Setting *setting, double step_ns) {
    double ticks = quantity_ticks(setting->number, step_ns);
    const char *problem = duration_problem(script, ticks);
    if (problem)
        script_fail(script, setting->place, "%s", problem);
    if (ticks < field->min * TICKS_PER_STEP)
        script_fail(script, setting->place, "it must be at least %g step", field->min);
    return round_ticks(ticks);
}

static void store_value(Script *script, const Field *field, const Setting *setting, double step_ns,
                        void *member) {
    double number = setting->number.amount;
    switch (field->type) {
    case FIELD_NUMBER:
    case FIELD_BYTES:
    case FIELD_BANDWIDTH:
        *(double *)member = number;
        break;
    case FIELD_COUNT:
        *(uint64_t *)member = (uint64_t)number;
        break;
    case FIELD_DURATION:
        *(Ticks *)member = ticks_of(script, field, setting, step_ns);
        break;
    case FIELD_FLAG:
        *(bool *)member = number != 0;
        break;
    case FIELD_CHOICE:
        *(unsigned *)member = (unsigned)number;
        break;
    case FIELD_TEXT:
    case FIELD_ANY:
        break;
    }
}

void section_store(Script *script, Section section, const Setting *settings, double step_ns,
                   void *target) {
    for (size_t i = 0; i < section.count; i++)
        if (settings[i].place)
            store_value(script, &section.fields[i], &settings[i], step_ns,
                        (char *)target + section.fields[i].offset);
}

static NamedValue stored_value(const Field *field, const void *target) {
    const void *member = (const char *)target + field->offset;
    switch (field->type) {
    case FIELD_COUNT:
        return (NamedValue){.number = (double)*(const uint64_t *)member};
    case FIELD_DURATION:
        return (NamedValue){.number = steps_from_ticks(*(const Ticks *)member)};
    case FIELD_FLAG:
        return (NamedValue){.type = VALUE_FLAG, .number = *(const bool *)member};
    case FIELD_CHOICE:
        return (NamedValue){.type = VALUE_TEXT,
                            .number = *(const unsigned *)member,
                            .text = field->choices[*(const unsigned *)member]};
    case FIELD_NUMBER:
    case FIELD_BYTES:
    case FIELD_BANDWIDTH:
        return (NamedValue){.number = *(const double *)member};
    case FIELD_TEXT:
    case FIELD_ANY:
        break;
    }
    UNREACHABLE();
}

void section_describe(Script *script, Section section, const char *prefix, const void *target,
                      const void *usual, const Setting *given, NamedValues *values) {
    for (const Field *field = section.fields; field < section.fields + section.count; field++) {
        if (field->type == FIELD_TEXT || field->type == FIELD_ANY)
            continue;
        NamedValue value = stored_value(field, target);
        bool is_given = given && given[field - section.fields].place;
        if (usual && !is_given && value.number == stored_value(field, usual).number)
            continue;
        value.key = KEPT_FORMAT(script, "%s.%s", prefix, field->key);
        values->items[values->count++] = value;
    }
}

static bool is_identifier(const char *text) {
    for (const char *letter = text; *letter; letter++)
        if (!isalnum((unsigned char)*letter) && *letter != '_')
            return false;
    return !isdigit((unsigned char)*text);
}

const char *key_place(Script *script, const char *parent, Key key) {
    bool is_top = parent[strlen(parent) - 1] == ':';
    if (!key.text)
        return SCRATCH_FORMAT(script, "%s%s[%lld]", parent, is_top ? " " : "", key.position);
    if (is_identifier(key.text))
        return SCRATCH_FORMAT(script, "%s%s%s", parent, is_top ? " " : ".", key.text);
    return SCRATCH_FORMAT(script, "%s%s[\"%s\"]", parent, is_top ? " " : "", key.text);
}

double quantity_ticks(Quantity quantity, double step_ns) {
    return (quantity.is_in_ns ? quantity.amount / step_ns : quantity.amount) * TICKS_PER_STEP;
}

const char *duration_problem(Script *script, double ticks) {
    if (ticks <= MAX_DURATION_STEPS * TICKS_PER_STEP)
        return NULL;
    return SCRATCH_FORMAT(script, "%g steps is longer than the limit of %g", ticks / TICKS_PER_STEP,
                          MAX_DURATION_STEPS);
}
