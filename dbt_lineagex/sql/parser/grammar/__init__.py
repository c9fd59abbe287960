"""The parts of the Flink and Exasol grammars. Each parser class adds one layer to the one before."""
