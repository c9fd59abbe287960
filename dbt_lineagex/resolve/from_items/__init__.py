"""The FROM clause: tables, joins, pivots and table functions."""
