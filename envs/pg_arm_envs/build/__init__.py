"""From a description and a cell to an arm model: limits, home, reach and collision pairs."""
