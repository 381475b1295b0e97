/* A hash map from text to nodes that their owners embed. All zero is empty. */
#ifndef SWI_MAP_H
#define SWI_MAP_H

#include "base/bytes.h"

typedef struct swi_map_node {
    struct swi_map_node *next;
    uint64_t hash;
    sw_string key;
} swi_map_node;

typedef struct swi_map {
    swi_map_node **buckets;
    size_t capacity, count;
} swi_map;

swi_map_node *swi_map_find(const swi_map *map, sw_string key);

/* Finds a node by the swi_hash of its key with seed 0. Returns NULL if there is none. */
swi_map_node *swi_map_find_hash(const swi_map *map, uint64_t hash);

/* The node's key must be set, and not be in the map. Returns false without memory. */
bool swi_map_insert(swi_map *map, swi_map_node *node);

/* Allocates and inserts a zeroed struct of `size` bytes that starts with its node. The key, which
 * must be new, is copied behind it with a NUL. Returns NULL without memory. */
void *swi_map_add(swi_map *map, sw_string key, size_t size);

void swi_map_remove(swi_map *map, swi_map_node *node);

/* The node after `node`, or the first if that is NULL, in no useful order. */
swi_map_node *swi_map_next(const swi_map *map, const swi_map_node *node);

void swi_map_free(swi_map *map, void (*free_node)(swi_map_node *node));

/* Sorts an array of pointers to nodes by their keys. */
void swi_sort_nodes(swi_bytes *pointers);

/* The `free_node` for nodes that own no other memory. */
static inline void swi_free_node(swi_map_node *node) {
    swi_free(node);
}

#endif
