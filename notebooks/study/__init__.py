"""Code that only this repository needs: study designs, claims and the figure gallery."""
