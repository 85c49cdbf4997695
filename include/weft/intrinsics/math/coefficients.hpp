// The constants of the math functions. scripts/coefficients writes this file: edit scripts/coefficients.sollya.
#pragma once

#include <cstdint>
#include <initializer_list>

namespace weft::detail::math {

/// The parts of one number from the largest down, or a polynomial's coefficients from the lowest power up.
struct Constants {
  std::initializer_list<double> for_float;
  std::initializer_list<double> for_double;
};

inline constexpr Constants ln_2{{0x1.62e43p-1, -0x1.05c61p-29}, {0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56}};
inline constexpr Constants short_ln_2{{0x1.62ep-1, 0x1.0bfbe8p-15}, {0x1.62e42fefa38p-1, 0x1.ef35793c7673p-45}};
inline constexpr Constants short_log10_2{{0x1.344p-2, 0x1.3509f8p-18}, {0x1.34413509f78p-2, 0x1.fef311f12b358p-46}};
inline constexpr Constants ln_10{{0x1.26bb1cp1, -0x1.12aabap-25}, {0x1.26bb1bbb55516p1, -0x1.f48ad494ea3e9p-53}};
inline constexpr Constants log2_e{{0x1.715476p0, 0x1.4ae0cp-26}, {0x1.71547652b82fep0, 0x1.777d0ffda0d24p-56}};
inline constexpr Constants log10_e{{0x1.bcb7b2p-2, -0x1.5b235ep-27}, {0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57}};
inline constexpr Constants two_thirds{{0x1.555556p-1, -0x1.555556p-26}, {0x1.5555555555555p-1, 0x1.5555555555555p-55}};
inline constexpr Constants half_pi{{0x1.921fb6p0, -0x1.777a5cp-25, -0x1.ee59dap-50},
                                   {0x1.921fb54442d18p0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110}};
inline constexpr Constants two_over_pi{{0x1.45f306p-1}, {0x1.45f306dc9c883p-1}};
inline constexpr Constants cbrt_2{{0x1.428a3p0}, {0x1.428a2f98d728bp0}};
inline constexpr Constants cbrt_half{{0x1.965feap-1}, {0x1.965fea53d6e3dp-1}};

inline constexpr std::uint32_t two_over_pi_in_32_bits[] = {
    0U, 0U, 2734261102U, 1313084713U, 4230436817U, 4113882560U, 3680671129U, 1011060801U, 4266746795U};

inline constexpr std::uint64_t two_over_pi_in_64_bits[] = {0U,
                                                           0U,
                                                           11743562013128004905U,
                                                           18169587780923219392U,
                                                           15808362127397457985U,
                                                           18325537948574664033U,
                                                           13196794004601950944U,
                                                           452944820249399836U,
                                                           18311050168422213438U,
                                                           16754012890938950788U,
                                                           16833452818741296705U,
                                                           4148332274289687028U,
                                                           11278244420634880059U,
                                                           2303758334597371919U,
                                                           17235013589178936607U,
                                                           7869616827067468215U,
                                                           5712322887342352941U,
                                                           8441921394348257659U,
                                                           4397547296490951402U,
                                                           7780917995555872008U,
                                                           6197850593633725355U};

/// Good to 26 bits for float, and 61 for double.
inline constexpr Constants exp_series{{0x1.fffffep-2, 0x1.5554bp-3, 0x1.555716p-5, 0x1.12279ep-7, 0x1.6b7382p-10},
                                      {0x1p-1, 0x1.5555555555559p-3, 0x1.555555555554dp-5, 0x1.111111110f655p-7,
                                       0x1.6c16c16c1aaf6p-10, 0x1.a01a01b00375ep-13, 0x1.a01a018e14631p-16,
                                       0x1.71ddf80f56d1ap-19, 0x1.27e5132838026p-22, 0x1.af5f2ccb56d9p-26,
                                       0x1.1f1a5aa8c5f5dp-29}};

/// Good to 30 bits for float, and 59 for double.
inline constexpr Constants log_series{{0x1.55557ap-1, 0x1.995ed6p-2, 0x1.31e096p-2},
                                      {0x1.5555555555592p-1, 0x1.999999997ff2bp-2, 0x1.24924941e0829p-2,
                                       0x1.c71c5214811cdp-3, 0x1.74663d04574f6p-3, 0x1.39a1e2daf37a5p-3,
                                       0x1.2f041b8e6ae61p-3}};

/// Good to 36 bits for float, and 66 for double.
inline constexpr Constants long_log_series{{0x1.999ap-2, 0x1.24528p-2, 0x1.dfa11ep-3},
                                           {0x1.9999999999b31p-2, 0x1.2492492457b8cp-2, 0x1.c71c722d8f226p-3,
                                            0x1.745ce9d538e99p-3, 0x1.3b1eeea21915p-3, 0x1.0f7fac16cc674p-3,
                                            0x1.0e44f2cd4f76cp-3}};

/// Good to 13 bits for float, and 30 for double.
inline constexpr Constants cbrt_series{
    {0x1.00048cp0, 0x1.55a112p-2, -0x1.d9fd8cp-4, 0x1.dcfe2ep-5},
    {0x1.fffffffecb9f7p-1, 0x1.55555455c36a7p-2, -0x1.c71c6257a9c76p-4, 0x1.f9b20665e26bap-5, -0x1.51290e382e36ap-5,
     0x1.ed454a8952eb3p-6, -0x1.7db499ce5b179p-6, 0x1.460cf3127f075p-6, -0x1.2ca64e4f50c42p-6, 0x1.60187585e1558p-7}};

/// Good to 27 bits for float, and 57 for double.
inline constexpr Constants sin_series{{-0x1.555544p-3, 0x1.1106d6p-7, -0x1.992462p-13},
                                      {-0x1.5555555555548p-3, 0x1.111111110f75dp-7, -0x1.a01a019bf222ep-13,
                                       0x1.71de355f05599p-19, -0x1.ae5e5471f55p-26, 0x1.5d8e3511cda67p-33}};

/// Good to 32 bits for float, and 63 for double.
inline constexpr Constants cos_series{{0x1.55554ap-5, -0x1.6c0c1ep-10, 0x1.99e334p-16},
                                      {0x1.555555555554bp-5, -0x1.6c16c16c15016p-10, 0x1.a01a019c8f3eep-16,
                                       -0x1.27e4f7f19d4b2p-22, 0x1.1ee9dbd0d86a6p-29, -0x1.8fa681e385241p-37}};

/// Good to 27 bits for float, and 59 for double.
inline constexpr Constants asin_series{
    {0x1.5555c8p-3, 0x1.330206p-4, 0x1.747b72p-5, 0x1.8c415ap-6, 0x1.5959aap-5},
    {0x1.5555555555577p-3, 0x1.333333332e133p-4, 0x1.6db6db721247bp-5, 0x1.f1c71a95002f6p-6, 0x1.6e8bdedebfb72p-6,
     0x1.1c49f077d2818p-6, 0x1.ca1f8af264013p-7, 0x1.75859da822552p-7, 0x1.613c1e9096db8p-7, 0x1.e5fbe63872ca6p-9,
     0x1.639a8a1bbdd02p-6, -0x1.57fad21f83513p-6, 0x1.0b45ea63b1699p-5}};

/// Good to 28 bits for float, and 57 for double.
inline constexpr Constants atan_series{
    {-0x1.55553ep-2, 0x1.9991ecp-3, -0x1.24211ap-3, 0x1.c0946cp-4, -0x1.5825f2p-4, 0x1.da9c2ep-5, -0x1.fe7d24p-6,
     0x1.6551e2p-7, -0x1.d5a1aap-10},
    {-0x1.5555555555526p-2, 0x1.99999999955b4p-3,  -0x1.249249237f57dp-3,  0x1.c71c717fcf76dp-4,
     -0x1.745d11ae74c7ap-4, 0x1.3b13669a2a047p-4,  -0x1.110e5126fd02dp-4,  0x1.e1bba66c1a4b8p-5,
     -0x1.ae5e72c0e6984p-5, 0x1.82dad79d1736p-5,   -0x1.59a3ff2ac6667p-5,  0x1.2c2e5ccfd4e26p-5,
     -0x1.e9fa0da6643e9p-6, 0x1.683cc98472e13p-6,  -0x1.c78fcd542af16p-7,  0x1.d7b927bbdceedp-8,
     -0x1.7a399ad4364a2p-9, 0x1.b3facbcd7bb8ap-11, -0x1.3f364d4b9695cp-13, 0x1.bbed9f7b04237p-17}};

/// Good to 29 bits for float, and 56 for double.
inline constexpr Constants erf_series{
    {0x1.06eba8p-3, -0x1.81273ep-2, 0x1.ce2cf2p-4, -0x1.b7f88cp-6, 0x1.540172p-8, -0x1.a3d812p-11, 0x1.4917a4p-14},
    {0x1.06eba8214db69p-3, -0x1.812746b0379fdp-2, 0x1.ce2f21a04360fp-4, -0x1.b82ce312ab0a3p-6, 0x1.565bcd126d6edp-8,
     -0x1.c02db49229b1fp-11, 0x1.f9a3342152cf5p-14, -0x1.f4d31d85b4f19p-17, 0x1.b9ed71fb0f591p-20,
     -0x1.5f8e4d240cd84p-23, 0x1.fc0d5c2ee7653p-27, -0x1.452ac54f53ebbp-30, 0x1.25ec3cb65512ap-34}};

/// Good to 28 bits for float, and 57 for double.
inline constexpr Constants erfc_series{
    {0x1.873c84p-6, -0x1.bcc8ap-4, 0x1.c5759ep-8, 0x1.795046p-5, -0x1.9f24fcp-5, 0x1.fd84eep-6, -0x1.747b7ap-7,
     0x1.678524p-10, 0x1.e74bf2p-11, -0x1.8f1f44p-12, -0x1.06e2c8p-13},
    {0x1.873c82cebce14p-6,  -0x1.bcc89a8a1ab76p-4,  0x1.c5770fa16cacp-8,    0x1.794ecf53e41c9p-5,
     -0x1.9f28bb4e417d1p-5, 0x1.fd9f9f1942575p-6,   -0x1.73f8407d900efp-7,  0x1.62b9500ec17bdp-10,
     0x1.c7fad43d79a1bp-11, -0x1.92ecc8c062de5p-12, -0x1.75e7a01b3756cp-15, 0x1.ff37714a6ba36p-15,
     0x1.8cb4b093ea49ep-20, -0x1.484b607162a92p-17, -0x1.c314b86e9acb2p-23, 0x1.c747c6f93b931p-20,
     0x1.42703f98dc056p-23, -0x1.4127e39aee294p-22, -0x1.18244db3d8f7ap-24, 0x1.83cf662da0322p-25,
     0x1.43ff94f523c87p-26, -0x1.c1809784d8472p-29, -0x1.91d3779b92419p-29, -0x1.bf54554a57639p-32}};

/// Good to 24 bits for float.
inline constexpr Constants short_erf_series{
    {0x1.06eba2p-3, -0x1.812674p-2, 0x1.ce0936p-4, -0x1.b5a302p-6, 0x1.4245bp-8, -0x1.273ce8p-11}, {}};

/// Good to 26 bits for float.
inline constexpr Constants erfc_root_series{{0x1.427128p-1, -0x1.a975b8p-2, 0x1.1d75b2p-8, 0x1.9f0128p-5,
                                             -0x1.baa966p-9, -0x1.8485ecp-8, 0x1.a82932p-10, -0x1.38f95ap-14,
                                             -0x1.a47024p-17},
                                            {}};

/// Good to 18 bits for float.
inline constexpr Constants quick_exp2_series{{0x1.62e12cp0, 0x1.ec0374p-2, 0x1.c9fc78p-4, 0x1.3a03e4p-6}, {}};

/// Good to 21 bits for float.
inline constexpr Constants quick_exp2m1_series{
    {0x1.62e42ep-1, 0x1.ebfa4ep-3, 0x1.c6b31cp-5, 0x1.3cbe68p-7, 0x1.5d4276p-10}, {}};

/// Good to 19 bits for float.
inline constexpr Constants quick_log2_series{
    {0x1.71548ep0, -0x1.715692p-1, 0x1.ec294ep-2, -0x1.6ffe9cp-2, 0x1.2ecd42p-2, -0x1.13cefcp-2, 0x1.5f83cep-3}, {}};

/// Good to 19 bits for float.
inline constexpr Constants quick_sin_series{{-0x1.5550eap-3, 0x1.106d64p-7, -0x1.848a92p-13}, {}};

/// Good to 20 bits for float.
inline constexpr Constants quick_rsqrt_series{{0x1.185d08p1, -0x1.18eb22p1, 0x1.517e1p0, -0x1.4187a8p-2}, {}};

/// Good to 19 bits for float.
inline constexpr Constants quick_erf_series{
    {-0x1.a0beap0, -0x1.d632eap-1, -0x1.31376ep-3, 0x1.ea5d66p-6, -0x1.8fa958p-9}, {}};

} // namespace weft::detail::math
