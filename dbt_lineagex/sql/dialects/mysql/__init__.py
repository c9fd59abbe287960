"""MySQL, and the engines that speak its SQL."""
