/* Turns a CRC's parameters into the tables that both engines use. */
#include "kernels/crc.h"

/* A number as the parameters give it, in the form that the register has. */
static uint64_t as_register(const CrcModel *model, uint64_t value) {
    value = swap_low_bytes(value, model->size);
    return model->reflect_input ? flip_bits_in_bytes(value) : value;
}

uint64_t crc_initial_register(const CrcModel *model) {
    return as_register(model, model->init);
}

uint64_t crc_stored_value(const CrcPlan *plan, uint64_t reg) {
    const CrcModel *model = &plan->search.model;
    uint64_t xorout =
        model->little_endian ? model->xorout : swap_low_bytes(model->xorout, model->size);
    return crc_in_stored_order(plan, reg) ^ xorout;
}

static uint64_t register_of_byte(const CrcModel *model, uint8_t byte) {
    int width = 8 * model->size;
    uint64_t remainder = (model->reflect_input ? flip_bits_in_bytes(byte) : byte) << (width - 8);

    for (int bit = 0; bit < 8; bit++)
        remainder = remainder << 1 ^ (remainder >> (width - 1) & 1 ? model->poly : 0);
    return as_register(model, remainder & low_bits(width));
}

static uint64_t append_zeros(const CrcPlan *plan, uint64_t reg, size_t zeros) {
    for (; zeros > 0 && reg != 0; zeros--)
        reg = crc_step(plan, reg, 0);
    return reg;
}

/* The tables are linear: the entries of the eight single bits give all others. */
static void fill_from_single_bits(uint64_t *table) {
    table[0] = 0;
    for (int bit = 2; bit < 256; bit *= 2)
        for (int lower = 1; lower < bit; lower++)
            table[bit + lower] = table[bit] ^ table[lower];
}

void crc_shifted_table(const CrcPlan *plan, size_t zeros, uint64_t *table) {
    for (int bit = 1; bit < 256; bit *= 2)
        table[bit] = append_zeros(plan, plan->slices[0][bit], zeros);
    fill_from_single_bits(table);
}

uint64_t crc_contribution(const CrcPlan *plan, uint32_t place, uint8_t byte) {
    uint32_t payload_end = plan->search.skip + plan->payload_size;

    if (place < plan->search.skip)
        return 0;
    if (place >= payload_end)
        return (uint64_t)byte << 8 * (place - payload_end);
    return crc_in_stored_order(plan,
                               append_zeros(plan, plan->slices[0][byte], payload_end - place - 1));
}

static void make_plan(CrcPlan *plan, const CrcSearch *search) {
    const CrcModel *model = &search->model;

    memcpy(&plan->search, search, sizeof *search);
    plan->payload_size = search->record_size - search->skip - model->size;
    plan->flip_bits = model->reflect_input != model->reflect_output;
    plan->swap_bytes = model->size > 1 && model->little_endian != model->reflect_output;
    /* A rolled byte costs about as much as eight sliced ones. */
    plan->rolls = plan->payload_size / 8 > search->stride;

    for (int bit = 1; bit < 256; bit *= 2)
        plan->slices[0][bit] = register_of_byte(model, (uint8_t)bit);
    fill_from_single_bits(plan->slices[0]);
    for (int zeros = 1; zeros < 8; zeros++)
        crc_shifted_table(plan, zeros, plan->slices[zeros]);
    if (plan->rolls)
        crc_shifted_table(plan, plan->payload_size, plan->leaving);
    plan->expected =
        crc_stored_value(plan, append_zeros(plan, crc_initial_register(model), plan->payload_size));
}

bool crc_same_search(const CrcSearch *a, const CrcSearch *b) {
    return memcmp(a, b, offsetof(CrcSearch, prefix) + a->prefix_size) == 0;
}

const CrcPlan *crc_plan(const CrcSearch *search) {
    /* A scan asks for the same search in each row. */
    static _Thread_local CrcPlan latest;

    if (!crc_same_search(search, &latest.search))
        make_plan(&latest, search);
    return &latest;
}
