#include "script/fields.h"

#include <string.h>

#include "base/text.h"

Setting *section_new(Script *script, Section section) {
    return SCRATCH_NEW(script, Setting, section.count);
}

static void read_choice(Script *script, const Field *field, Setting *setting) {
    for (size_t i = 0; field->choices[i]; i++) {
        if (strcasecmp(setting->text, field->choices[i]) == 0) {
            setting->number.amount = (double)i;
            return;
        }
    }
    error_set(script->error, ERROR_INPUT, "\"%s\" is not a choice for %s", setting->text,
              field->key);
    advise_from_list(script->error, setting->text, field->choices);
    script_raise_at(script, setting->place);
}

static const char *read_value(Script *script, const Field *field, Setting *setting) {
    lua_State *lua = script->lua;
    switch (field->type) {
    case FIELD_NUMBER:
        return value_number(script, -1, field->min, field->max, &setting->number.amount);
    case FIELD_COUNT:
        return value_count(script, -1, field->min, field->max, &setting->number.amount);
    case FIELD_DURATION:
        return value_quantity(script, -1, &setting->number);
    case FIELD_FLAG:
        setting->number.amount = lua_toboolean(lua, -1);
        return lua_isboolean(lua, -1) ? NULL
                                      : SCRATCH_FORMAT(script, "expected true or false, not %s",
                                                       value_describe(script, -1));
    case FIELD_CHOICE:
    case FIELD_TEXT:
        return value_name(script, -1, &setting->text);
    case FIELD_ANY:
        lua_pushvalue(lua, -1);
        setting->reference = luaL_ref(lua, LUA_REGISTRYINDEX);
        break;
    }
    return NULL;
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

Setting *section_read(Script *script, Section section, const char *place, const char *file) {
    Setting *settings = section_new(script, section);
    Keys keys = value_keys(script, -1, place);
    for (size_t i = 0; i < keys.count; i++) {
        const char *own_place = key_place(script, place, keys.items[i]);
        const Field *field = section_find(script, section, keys.items[i], own_place);
        Setting *setting = &settings[field - section.fields];
        *setting = (Setting){.place = own_place, .file = file};
        key_push_value(script, -1, keys.items[i]);
        const char *problem = read_value(script, field, setting);
        if (problem)
            script_fail(script, own_place, "%s", problem);
        if (field->type == FIELD_CHOICE || field->type == FIELD_TEXT)
            setting->text = KEPT_FORMAT(script, "%s", setting->text);
        if (field->type == FIELD_CHOICE)
            read_choice(script, field, setting);
        lua_pop(script->lua, 1);
    }
    return settings;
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

void section_store(Script *script, Section section, const Setting *settings, double step_ns,
                   void *target) {
    for (size_t i = 0; i < section.count; i++) {
        const Field *field = &section.fields[i];
        void *member = (char *)target + field->offset;
        double number = settings[i].number.amount;
        if (!settings[i].place)
            continue;
        if (field->type == FIELD_NUMBER)
            *(double *)member = number;
        else if (field->type == FIELD_COUNT)
            *(uint64_t *)member = (uint64_t)number;
        else if (field->type == FIELD_DURATION)
            *(Ticks *)member = ticks_of(script, field, &settings[i], step_ns);
        else if (field->type == FIELD_FLAG)
            *(bool *)member = number != 0;
        else if (field->type == FIELD_CHOICE)
            *(unsigned *)member = (unsigned)number;
    }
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
    default:
        return (NamedValue){.number = *(const double *)member};
    }
}

void section_describe(Script *script, Section section, const char *prefix, const void *target,
                      const void *usual, NamedValues *values) {
    for (const Field *field = section.fields; field < section.fields + section.count; field++) {
        if (field->type == FIELD_TEXT || field->type == FIELD_ANY)
            continue;
        NamedValue value = stored_value(field, target);
        if (usual && value.number == stored_value(field, usual).number)
            continue;
        value.key = KEPT_FORMAT(script, "%s.%s", prefix, field->key);
        values->items[values->count++] = value;
    }
}

void setting_push(Script *script, const Setting *setting) {
    luaL_checkstack(script->lua, LUA_MINSTACK, NULL);
    lua_rawgeti(script->lua, LUA_REGISTRYINDEX, setting->reference);
}
