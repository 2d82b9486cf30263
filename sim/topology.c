#include "sim/topology.h"

static uint32_t divide_up(uint64_t amount, uint64_t unit) {
    return (uint32_t)((amount + unit - 1) / unit);
}

MachineSize machine_size_for(const Machine *machine, uint32_t cpus) {
    MachineSize size = {(uint32_t)machine->sockets, (uint32_t)machine->cores};
    if (cpus <= machine->sockets * machine->cores * machine->smt)
        return size;
    if (machine->cores == 0 || machine->extend == EXTEND_CORES)
        size.cores = divide_up(cpus, machine->sockets * machine->smt);
    else
        size.sockets = divide_up(cpus, machine->cores * machine->smt);
    return size;
}

static Place place_of(const Machine *machine, MachineSize size, uint32_t cpu) {
    uint32_t nth_core = machine->fill == FILL_SIBLINGS ? cpu / (uint32_t)machine->smt
                                                       : cpu % (size.sockets * size.cores);
    bool alternates = machine->fill == FILL_SOCKETS;
    uint32_t socket = alternates ? nth_core % size.sockets : nth_core / size.cores;
    uint32_t in_socket = alternates ? nth_core / size.sockets : nth_core % size.cores;
    uint32_t cluster = machine->cluster_cores ? in_socket / (uint32_t)machine->cluster_cores : 0;
    uint32_t domains = machine->memory_domains > 1 ? (uint32_t)machine->memory_domains : 1;
    return (Place){nth_core, socket * size.cores + cluster, socket,
                   socket * domains + in_socket * domains / size.cores, .next_sibling = cpu};
}

static void count_places(Topology *topology, uint32_t cpus) {
    const Place *places = topology->places;
    for (const Place *place = places; place < places + cpus; place++) {
        topology->spans_sockets |= place->socket > 0;
        if (place->domain >= topology->domain_count)
            topology->domain_count = place->domain + 1;
        const Place *earlier = place;
        while (earlier > places && earlier[-1].cluster != place->cluster)
            earlier--;
        topology->cluster_count += earlier == places;
    }
}

static uint64_t address_of(Place place, uint32_t cpu) {
    const uint32_t parts[] = {place.socket, place.cluster, place.core, cpu};
    uint64_t address = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        address = address << ADDRESS_BITS | parts[i] % (1U << ADDRESS_BITS);
    return address << 1;
}

bool topology_init(Topology *topology, const Machine *machine, uint32_t cpus, Arena *arena) {
    *topology = (Topology){.machine = machine,
                           .places = ARENA_NEW(arena, Place, cpus),
                           .addresses = ARENA_NEW(arena, uint64_t, cpus),
                           {0, machine->sibling_transfer, machine->line_transfer,
                            machine->cluster_transfer, machine->socket_transfer}};
    uint32_t *first_cpus = ARENA_NEW(arena, uint32_t, cpus); /* by core */
    if (!topology->places || !topology->addresses || !first_cpus)
        return false;
    MachineSize size = machine_size_for(machine, cpus);
    for (uint32_t cpu = 0; cpu < cpus; cpu++) {
        Place *place = &topology->places[cpu];
        *place = place_of(machine, size, cpu);
        if (place->core == topology->core_count) { /* cores come into use in order */
            first_cpus[topology->core_count++] = cpu;
            continue;
        }
        Place *first = &topology->places[first_cpus[place->core]];
        place->next_sibling = first->next_sibling;
        first->next_sibling = cpu;
        topology->has_siblings = true;
    }
    count_places(topology, cpus);
    for (uint32_t cpu = 0; cpu < cpus; cpu++)
        topology->addresses[cpu] = address_of(topology->places[cpu], cpu);
    return true;
}
