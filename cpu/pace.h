/* Stretches a thread's work by what other CPUs are doing: an SMT sibling, those that fill its
 * memory, or those that compete for what a gloomy reading takes to be serial. Idle CPUs may also
 * shorten it, if its routine is to be spread over them. Spinning, which pauses or waits for a line,
 * does not count as busy. */
#pragma once

#include "memory/traffic.h"

typedef struct Simulation Simulation;
typedef struct Cpu Cpu;
typedef struct Thread Thread;

typedef struct {
    double load, settled_load; /* its CPUs' pulls: now, and when the delay was worked out */
    double delay;
    Cpu *first_cpu;
} Domain;

/* A demand, and the bytes that it has moved since measuring began. */
typedef struct {
    Demand demand;
    const char *where;
    double fetched, written;
} Stream;

/* What the others last heard of a CPU, and what they do to it. */
typedef struct {
    Stream *stream; /* NULL unless it is at work that has traffic */
    bool is_helped;
    double pull, memory_slowdown;
    Ticks counted_work; /* up to which its traffic has been counted */
    Domain *domain;
    Cpu *next_in_domain;
} CpuPace;

typedef struct {
    uint32_t busy_cpus, helped_cpus;
    double crowding, help; /* factors on the work of all, and on that of the helped */
    double bandwidth;      /* of a domain */
    Domain *domains;
    double *pulls; /* room for one for each CPU */
    Stream *streams;
    size_t stream_count;
    double memory_stalls;   /* in ticks */
    bool has_only_siblings; /* nothing else changes a CPU's pace */
} Pace;

/* For a simulation that has its CPUs, and then for each group. They return false or NULL if memory
 * runs out. */
bool pace_init(Simulation *sim);
struct Group;
Stream *pace_add_streams(Simulation *sim, const struct Group *group, uint32_t threads);

/* Whether idle CPUs may share the thread's work. Under a lock, only a long stretch is worth that.
 */
bool pace_may_help(const Thread *thread);

/* To follow any change in what a CPU does: stretches or shrinks the work that is under way. */
void pace_update(Simulation *sim, Cpu *cpu);

/* The same, for a CPU that has yet to draw the work that it begins. */
void pace_prepare_work(Simulation *sim, Cpu *cpu);

/* To follow the clearing of the CPUs' times. */
void pace_reset(Simulation *sim);

/* Gives the run its traffic, and returns the place that has moved most, or NULL. */
const char *pace_collect(Simulation *sim);
