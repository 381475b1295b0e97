#include "base/map.h"

#include <stdlib.h>

#include "kernels/kernels.h"

static swi_map_node **bucket(const swi_map *map, uint64_t hash) {
    return &map->buckets[hash & (map->capacity - 1)];
}

swi_map_node *swi_map_find(const swi_map *map, sw_string key) {
    if (map->count == 0)
        return NULL;
    uint64_t hash = swi_hash(key, 0);
    swi_map_node *node = *bucket(map, hash);
    while (node && !(node->hash == hash && swi_equal(node->key, key)))
        node = node->next;
    return node;
}

swi_map_node *swi_map_find_hash(const swi_map *map, uint64_t hash) {
    swi_map_node *node = map->count ? *bucket(map, hash) : NULL;
    while (node && node->hash != hash)
        node = node->next;
    return node;
}

static void link_node(swi_map *map, swi_map_node *node) {
    node->next = *bucket(map, node->hash);
    *bucket(map, node->hash) = node;
}

static bool make_room(swi_map *map) {
    if (map->count < map->capacity)
        return true;
    swi_map old = *map;
    size_t capacity = old.capacity ? 2 * old.capacity : 4;
    swi_map_node **buckets = swi_allocate_zeroed(capacity, sizeof(swi_map_node *));
    if (!buckets)
        return false;
    *map = (swi_map){buckets, capacity, old.count};
    for (size_t i = 0; i < old.capacity; i++)
        for (swi_map_node *node = old.buckets[i], *next; node; node = next) {
            next = node->next;
            link_node(map, node);
        }
    swi_free(old.buckets);
    return true;
}

bool swi_map_insert(swi_map *map, swi_map_node *node) {
    if (!make_room(map))
        return false;
    node->hash = swi_hash(node->key, 0);
    link_node(map, node);
    map->count++;
    return true;
}

void *swi_map_add(swi_map *map, sw_string key, size_t size) {
    swi_map_node *node = make_room(map) ? swi_allocate_zeroed(1, size + key.size + 1) : NULL;
    if (!node)
        return NULL;
    node->key = (sw_string){memcpy((char *)node + size, key.data, key.size), key.size};
    (void)swi_map_insert(map, node); /* it has room */
    return node;
}

void swi_map_remove(swi_map *map, swi_map_node *node) {
    swi_map_node **link = bucket(map, node->hash);
    while (*link != node)
        link = &(*link)->next;
    *link = node->next;
    map->count--;
}

swi_map_node *swi_map_next(const swi_map *map, const swi_map_node *node) {
    if (node && node->next)
        return node->next;
    for (size_t i = node ? (node->hash & (map->capacity - 1)) + 1 : 0; i < map->capacity; i++)
        if (map->buckets[i])
            return map->buckets[i];
    return NULL;
}

void swi_map_free(swi_map *map, void (*free_node)(swi_map_node *node)) {
    for (swi_map_node *node = swi_map_next(map, NULL), *next; node; node = next) {
        next = swi_map_next(map, node);
        free_node(node);
    }
    swi_free(map->buckets);
    *map = (swi_map){0};
}

static int compare_keys(const void *a, const void *b) {
    return swi_compare((*(swi_map_node *const *)a)->key, (*(swi_map_node *const *)b)->key);
}

void swi_sort_nodes(swi_bytes *pointers) {
    if (pointers->size > sizeof(void *))
        qsort(pointers->data, pointers->size / sizeof(void *), sizeof(void *), compare_keys);
}
