"""What a dataset means as meshes. The VTK reader and the writers for viewers all ask `Scene`.

`Scene` sorts the variables once into plans, one for each mesh. A plan gives its mesh in any step as
a description, whose fields are read a box at a time. Nothing here needs VTK.
"""
