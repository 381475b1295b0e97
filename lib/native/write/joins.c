#include "native/write/joins.h"

#include "sort/merge.h"

typedef struct own_rows {
    swi_map_node node;
    uint64_t rows;
} own_rows;

sw_status swi_joins_prepare(swi_joins *joins, sw_string name, uint64_t **rows, sw_error *error) {
    own_rows *own = (own_rows *)swi_map_find(&joins->open, name);
    if (!own && joins->open.count == SW_MAX_JOINED)
        return SW_FAIL(error, SW_E_ARGUMENT, "a step holds at most %d joined variables",
                       SW_MAX_JOINED);
    if (!own && !(own = swi_map_add(&joins->open, name, sizeof *own)))
        return SW_NO_MEMORY(error);
    *rows = &own->rows;
    return SW_OK;
}

static sw_status number_name(swi_joins *joins, sw_comm *world, swi_parser *first_rows,
                             sw_error *error) {
    char name[SW_MAX_NAME];
    uint64_t head[2] = {0}; /* the size of the name, and the first row */
    if (world->rank == 0) {
        sw_string given = swi_take_blob(first_rows);
        memcpy(name, given.data, head[0] = given.size);
        head[1] = swi_load_u64(swi_take_blob(first_rows).data);
    }
    SW_TRY(world->broadcast(world, 0, head, sizeof head, error));
    SW_TRY(world->broadcast(world, 0, name, head[0], error));
    const own_rows *own = (const own_rows *)swi_map_find(&joins->open, (sw_string){name, head[0]});
    uint64_t row;
    SW_TRY(world->sum(world, own ? own->rows : 0, &row, &(uint64_t){0}, error));
    row += head[1];
    swi_add_record(&joins->first_rows, (sw_string){name, head[0]},
                   (sw_string){(const char *)&row, sizeof row});
    return SW_OK;
}

sw_status swi_joins_number(swi_joins *joins, sw_comm *world, uint32_t names, sw_string first_rows,
                           sw_error *error) {
    swi_parser parser = swi_parse(first_rows);
    for (uint32_t i = 0; i < names; i++)
        SW_TRY(number_name(joins, world, &parser, error));
    return SW_OK;
}

sw_status swi_joins_first_row(const swi_joins *joins, sw_string name, uint64_t *row,
                              sw_error *error) {
    SW_TRY(swi_bytes_check(&joins->first_rows, error));
    for (swi_parser parser = swi_parse(swi_bytes_view(&joins->first_rows)); parser.left > 0;) {
        bool matches = swi_equal(swi_take_blob(&parser), name);
        sw_string body = swi_take_blob(&parser);
        if (matches) {
            *row = swi_load_u64(body.data);
            return SW_OK;
        }
    }
    return SW_E_NO_VARIABLE;
}

void swi_joins_clear(swi_joins *joins) {
    if (joins->open.capacity > 0)
        swi_map_free(&joins->open, swi_free_node);
}

void swi_joins_free(swi_joins *joins) {
    swi_map_free(&joins->open, swi_free_node);
    swi_bytes_free(&joins->first_rows);
}
