#include "capture/launch/pretence.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/output.h"
#include "base/text.h"
#include "capture/launch/cpu_text.h"
#include "capture/launch/kernel_files.h"

#define SYSTEM "/sys/devices/system"

/* Each real CPU may differ, but all the pretended ones are copies of this. */
#define MODEL_CPU "cpu0"

typedef enum { OF_NO_CPU, OF_ITS_CPU, OF_EVERY_CPU } CpuScope;

typedef enum {
    AS_LINK,    /* to the real one */
    AS_NOTHING, /* it is left out */
    AS_FOLDER,
    AS_LIST,
    AS_MASK,
    AS_NUMBER, /* of the first CPU in its scope */
} Form;

/* By its path under SYSTEM, what stands for an entry. The first match counts. */
static const struct {
    const char *pattern;
    Form form;
    CpuScope scope;
} ENTRIES[] = {
    {"cpu/online", AS_LIST, OF_EVERY_CPU},
    {"cpu/possible", AS_LIST, OF_EVERY_CPU},
    {"cpu/present", AS_LIST, OF_EVERY_CPU},
    {"cpu/enabled", AS_LIST, OF_EVERY_CPU},
    {"cpu/offline", AS_LIST, OF_NO_CPU},
    {"cpu/smt/active", AS_NUMBER, OF_NO_CPU},
    {"cpu/smt", .form = AS_FOLDER},
    {"*/topology/core_id", AS_NUMBER, OF_ITS_CPU},
    {"*/topology/*_id", AS_NUMBER, OF_EVERY_CPU},
    {"*/topology/thread_siblings_list", AS_LIST, OF_ITS_CPU},
    {"*/topology/thread_siblings", AS_MASK, OF_ITS_CPU},
    {"*/topology/core_cpus_list", AS_LIST, OF_ITS_CPU},
    {"*/topology/core_cpus", AS_MASK, OF_ITS_CPU},
    {"*/topology/ppin", .form = AS_NOTHING},
    {"*/topology/*_list", AS_LIST, OF_EVERY_CPU},
    {"*/topology/*", AS_MASK, OF_EVERY_CPU},
    {"*/topology", .form = AS_FOLDER},
    {"*/index3/shared_cpu_list", AS_LIST, OF_EVERY_CPU},
    {"*/index3/shared_cpu_map", AS_MASK, OF_EVERY_CPU},
    {"*/index3/id", AS_NUMBER, OF_EVERY_CPU},
    {"*/index*/shared_cpu_list", AS_LIST, OF_ITS_CPU},
    {"*/index*/shared_cpu_map", AS_MASK, OF_ITS_CPU},
    {"*/index*/id", AS_NUMBER, OF_ITS_CPU},
    {"*/index*/*", .form = AS_LINK},
    {"*/cache/index*", .form = AS_FOLDER},
    {"*/cache", .form = AS_FOLDER},
    {"node/node0/cpulist", AS_LIST, OF_EVERY_CPU},
    {"node/node0/cpumap", AS_MASK, OF_EVERY_CPU},
    {"node/*/cpulist", AS_LIST, OF_NO_CPU},
    {"node/*/cpumap", AS_MASK, OF_NO_CPU},
    {"node/node*/memory*", .form = AS_NOTHING}, /* there are thousands, for hot-plugging */
    {"node/node*/*", .form = AS_LINK},
    {"node/node*", .form = AS_FOLDER},
    {"node/has_cpu", AS_NUMBER, OF_NO_CPU},
    {"*", .form = AS_LINK},
};

typedef struct {
    const char *root;
    uint32_t cpus;
    uint32_t cpu; /* whose folder is being made */
    /* By form: the first file there that is about that CPU alone, or "". */
    char first_own[AS_NUMBER + 1][PATH_MAX];
    bool has_failed;
} Maker;

static void make_folder(Maker *maker, const char *name) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.1000s/%.2000s", maker->root, name);
    maker->has_failed |= mkdir(path, 0755) != 0;
}

static void make_link(Maker *maker, const char *name, const char *target) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.1000s/%.2000s", maker->root, name);
    maker->has_failed |= symlink(target, path) != 0;
}

/* It is several times quicker than making another. Not every file system can do it. */
static bool add_name(const Maker *maker, const char *old_name, const char *name) {
    char old_path[PATH_MAX];
    char path[PATH_MAX];
    snprintf(old_path, sizeof old_path, "%.1000s/%.2000s", maker->root, old_name);
    snprintf(path, sizeof path, "%.1000s/%.2000s", maker->root, name);
    return link(old_path, path) == 0;
}

/* Most entries of a CPU's folder are the same as the first CPU's, or as another of its own. */
static bool reuse_earlier(Maker *maker, const char *name, Form form, CpuScope scope) {
    char *first = maker->first_own[form];
    if (scope == OF_ITS_CPU && *first)
        return add_name(maker, first, name);
    if (scope == OF_ITS_CPU) {
        snprintf(first, PATH_MAX, "%s", name);
        return false;
    }
    char in_first_cpu[PATH_MAX];
    snprintf(in_first_cpu, sizeof in_first_cpu, "cpu/cpu0%s",
             strchrnul(strchr(name, '/') + 1, '/'));
    return maker->cpu > 0 && add_name(maker, in_first_cpu, name);
}

static FILE *create(Maker *maker, const char *name) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.1000s/%.2000s", maker->root, name);
    FILE *file = fopen(path, "we");
    maker->has_failed |= !file;
    return file;
}

static void make_file(Maker *maker, const char *name, const char *text) {
    FILE *file = create(maker, name);
    if (file) {
        fputs(text, file);
        maker->has_failed |= fclose(file) != 0;
    }
}

static void make_cpu_file(Maker *maker, const char *name, Form form, CpuScope scope) {
    Affinity cpus = {0};
    for (uint32_t cpu = 0; cpu < maker->cpus; cpu++)
        if (scope == OF_EVERY_CPU || (scope == OF_ITS_CPU && cpu == maker->cpu))
            affinity_add(&cpus, cpu);
    char text[CPU_TEXT_BYTES];
    if (form == AS_NUMBER)
        snprintf(text, sizeof text, "%u\n", scope == OF_ITS_CPU ? maker->cpu : 0);
    else
        *(form == AS_LIST ? spell_cpu_list(text, &cpus)
                          : spell_cpu_mask(text, &cpus, maker->cpus)) = '\0';
    make_file(maker, name, text);
}

static bool is_folder_of_a_cpu(const char *name) {
    return matches_pattern("cpu*", name) && name[3] >= '0' && name[3] <= '9';
}

static void copy_folder(Maker *maker, const char *name, const char *real);

static void copy_entry(Maker *maker, const char *name, const char *real) {
    size_t row = 0;
    while (!matches_pattern(ENTRIES[row].pattern, name))
        row++;
    Form form = ENTRIES[row].form;
    if (form == AS_FOLDER)
        copy_folder(maker, name, real);
    else if (form == AS_NOTHING || reuse_earlier(maker, name, form, ENTRIES[row].scope))
        return;
    else if (form == AS_LINK)
        make_link(maker, name, real);
    else
        make_cpu_file(maker, name, form, ENTRIES[row].scope);
}

/* It leaves out the real CPUs. Without a real folder there is no copy. */
static void copy_folder(Maker *maker, const char *name, const char *real) {
    DIR *folder = opendir(real);
    if (!folder)
        return;
    make_folder(maker, name);
    for (const struct dirent *entry; !maker->has_failed && (entry = readdir(folder));) {
        char inner_name[PATH_MAX];
        char inner_real[PATH_MAX];
        snprintf(inner_name, sizeof inner_name, "%.1000s/%s", name, entry->d_name);
        snprintf(inner_real, sizeof inner_real, "%.1000s/%s", real, entry->d_name);
        if (entry->d_name[0] != '.' && !is_folder_of_a_cpu(entry->d_name))
            copy_entry(maker, inner_name, inner_real);
    }
    closedir(folder);
}

static void make_system_folders(Maker *maker) {
    copy_folder(maker, "cpu", SYSTEM "/cpu");
    copy_folder(maker, "node", SYSTEM "/node");
    bool has_nodes = access(SYSTEM "/node/node0", F_OK) == 0;
    for (maker->cpu = 0; maker->cpu < maker->cpus && !maker->has_failed; maker->cpu++) {
        char name[64];
        char target[64];
        memset(maker->first_own, 0, sizeof maker->first_own);
        snprintf(name, sizeof name, "cpu/cpu%u", maker->cpu);
        copy_folder(maker, name, SYSTEM "/cpu/" MODEL_CPU);
        snprintf(name, sizeof name, "node/node0/cpu%u", maker->cpu);
        snprintf(target, sizeof target, "../../cpu/cpu%u", maker->cpu);
        if (has_nodes)
            make_link(maker, name, target);
    }
}

static void put_cpuinfo_line(FILE *out, const char *line, int length, uint32_t cpu, uint32_t cpus) {
    const struct {
        const char *key;
        uint32_t value;
    } numbers[] = {{"processor", cpu},     {"physical id", 0},  {"siblings", cpus},
                   {"core id", cpu},       {"cpu cores", cpus}, {"apicid", cpu},
                   {"initial apicid", cpu}};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (strncmp(line, numbers[i].key, strlen(numbers[i].key)) == 0) {
            fprintf(out, "%.*s: %u\n", (int)strcspn(line, ":\n"), line, numbers[i].value);
            return;
        }
    }
    fprintf(out, "%.*s\n", length, line);
}

/* The first CPU's paragraph is repeated. */
static void make_cpuinfo(Maker *maker) {
    char real[1 << 14];
    read_kernel_file(real, sizeof real, "/proc/cpuinfo");
    FILE *out = create(maker, "cpuinfo");
    for (uint32_t cpu = 0; out && cpu < maker->cpus; cpu++) {
        for (const char *line = real, *end; (end = strchr(line, '\n')) && end > line;
             line = end + 1)
            put_cpuinfo_line(out, line, (int)(end - line), cpu, maker->cpus);
        fputc('\n', out);
    }
    maker->has_failed |= out && fclose(out) != 0;
}

/* A process that has become another user's must be able to read it too. */
void pretence_make(uint32_t cpus, char *folder, size_t size) {
    char pattern[PATH_MAX];
    char path[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/smpsim-cpus-XXXXXX", temporary_folder());
    *folder = '\0';
    if (!mkdtemp(pattern))
        return;
    Maker maker = {pattern, .cpus = cpus};
    mode_t usual_mask = umask(022);
    maker.has_failed =
        chmod(pattern, 0755) != 0 || !realpath(pattern, path) || strlen(path) >= size;
    make_system_folders(&maker);
    make_cpuinfo(&maker);
    make_file(&maker, "cpu.max", "max 100000\n");
    make_file(&maker, "cpu.cfs_quota_us", "-1\n");
    umask(usual_mask);
    if (maker.has_failed)
        pretence_remove(pattern);
    else
        memcpy(folder, path, strlen(path) + 1);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    remove(path);
    return 0;
}

void pretence_remove(const char *folder) {
    enum { OPEN_FOLDERS = 8 };
    if (*folder)
        nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

const char *pretence_stand_in(const char *path) {
    static const struct {
        const char *pattern, *stand_in;
    } files[] = {{"/proc/cpuinfo", "/cpuinfo"},
                 {"/sys/fs/cgroup*/cpu.max", "/cpu.max"},
                 {"/sys/fs/cgroup*/cpu.cfs_quota_us", "/cpu.cfs_quota_us"},
                 {"/sys/fs/cgroup*/cpuset.*cpus", "/cpu/online"},
                 {"/sys/fs/cgroup*/cpuset.cpus.effective", "/cpu/online"}};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (matches_pattern(files[i].pattern, path))
            return files[i].stand_in;
    bool is_copied =
        matches_pattern(SYSTEM "/cpu*", path) || matches_pattern(SYSTEM "/node*", path);
    return is_copied && !strstr(path, "..") ? path + strlen(SYSTEM) : NULL;
}
