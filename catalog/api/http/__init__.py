"""What stands between the network and the catalog: who may ask, how much, and what is recorded."""
