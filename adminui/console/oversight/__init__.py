"""What auditors use: the event list, proof, timelines, reports, evidence, erasure and search."""
