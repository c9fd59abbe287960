"""INSERT, UPDATE, MERGE and DELETE. Each notes what it writes, and gives the rows that it returns."""
