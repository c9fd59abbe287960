"""What an earlier run saved, such as production's artefacts or lineage.json, as the base of a review."""
