#include "base/extensions.h"

#include <strings.h>

bool has_extension(const char *path, const char *extension) {
    size_t length = strlen(path);
    while (length > 0 && path[length - 1] == '/')
        length--;
    size_t ending = strlen(extension);
    return length >= ending && strncasecmp(path + length - ending, extension, ending) == 0;
}

const char *known_extension(const char *path) {
    // clang-format off
    static const char *const known[] = {
        ".sw", ".h5", ".hdf5", ".hdf", ".he5", ".bp", ".bp4", ".bp5",
        /* Arrays and tables. */
        ".bp3", ".nc", ".nc3", ".nc4", ".cdf", ".netcdf", ".zarr", ".n5", ".h4", ".hdf4", ".he2",
        ".h5ad", ".h5md", ".nxs", ".nwb", ".npy", ".npz", ".mat", ".fits", ".fit", ".fts", ".grib",
        ".grib2", ".grb", ".grb2", ".root", ".asdf", ".parquet", ".pq", ".arrow", ".feather",
        ".orc", ".avro", ".xls", ".xlsx", ".ods", ".sqlite", ".db", ".pkl", ".pickle", ".pt",
        ".pth", ".safetensors", ".tfrecord", ".rds", ".rdata", ".jld", ".jld2", ".segy", ".sgy",
        /* Meshes and particles. */
        ".vtk", ".vtu", ".vti", ".vtp", ".vtr", ".vts", ".vtm", ".pvtu", ".pvti", ".pvtp", ".pvtr",
        ".pvts", ".pvd", ".vtkhdf", ".xdmf", ".xdmf2", ".xdmf3", ".xmf", ".cgns", ".exo", ".ex2",
        ".silo", ".plt", ".szplt", ".msh", ".stl", ".ply", ".obj", ".vdb", ".gsd", ".xyz", ".pdb",
        ".dcd", ".xtc",
        /* Images. */
        ".tif", ".tiff", ".png", ".jpg", ".jpeg", ".gif", ".bmp", ".webp", ".svg", ".pdf", ".mp4",
        ".nii", ".nrrd", ".mha", ".mhd", ".mrc", ".dcm",
        /* Text and archives. */
        ".txt", ".csv", ".tsv", ".json", ".jsonl", ".xml", ".yaml", ".yml", ".html", ".zip", ".tar",
        ".tgz", ".gz", ".bz2", ".xz", ".zst", ".7z", NULL};
    // clang-format on
    const char *const *ending = known;
    while (*ending && !has_extension(path, *ending))
        ending++;
    return *ending;
}
