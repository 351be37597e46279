import visuomotor as vm

NMDA = """
dslow/dt = -slow / (100 * ms) : volt
nmda = slow / (1 + exp(-0.062 * v / mV) / 3.57) : volt  # magnesium block (Jahr and Stevens 1990)
"""


@vm.register
class WithNMDA(vm.circuits.V6A):
    """V6A with a slow, voltage-dependent part in its recurrent excitation."""

    name = "v6a-nmda"

    class Parameters(vm.circuits.V6A.Parameters):
        nmda_weight: float = vm.param(0.1, "NMDA input of one spike", unit="mV", range=(0, 5))

    def blueprint(self):
        edited = super().blueprint().edited("cells", {"+ excitation": "+ excitation + nmda"}, add=NMDA)
        return edited.edited("excitatory", {"excitation_post": "slow_post += nmda_weight; excitation_post"})
