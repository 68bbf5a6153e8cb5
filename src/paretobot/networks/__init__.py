"""Controllers as data: their wiring, their weights, and the one step that runs any of them."""
