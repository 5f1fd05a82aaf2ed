"""To go once `Design.plot` calls `moorage.design.pictures`."""

from moorage.design.pictures import plot_design as plot_design
