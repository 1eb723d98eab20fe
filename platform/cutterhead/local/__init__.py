"""Running the whole product on one machine: its data folder, its servers and their supervisor."""
