"""What every model's checks stand on: results, statistics and the comparer of tolerances."""
