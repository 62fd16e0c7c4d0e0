datasets: []
populations: []
