"""The data that the stages hand to each other: a project goes in, a lineage comes out."""
