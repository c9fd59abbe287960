"""T-SQL: SQL Server, Synapse and Fabric."""
