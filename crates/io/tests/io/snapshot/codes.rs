//! The conventions of each code.

use std::f64::consts::PI;

use corpuscle_io::snapshot::{Format, Kernel, Request, Snapshot, Units};

use super::{Fixture, assert_noted, positions, read, supports};
use crate::{assert_fails, folder};

/// Runs `check` on one gas particle of mass 2, with whatever `add` adds.
fn with_gas(add: impl FnOnce(Fixture) -> Fixture, check: impl FnOnce(&Snapshot)) {
    let folder = folder();
    let fixture = Fixture::new(folder.path().join("snap")).particles(0, 0..1);
    check(&add(fixture).open().unwrap());
}

#[test]
fn a_bare_gadget_file_claims_nothing_and_notes_its_kernel() {
    with_gas(
        |file| {
            file.scalars("PartType0/SmoothingLength", &[3.0])
                .attribute("Header/BoxSize", &[5])
        },
        |snapshot| {
            let header = snapshot.header();
            assert_eq!(
                (header.format, header.box_size),
                (Format::GadgetHdf5, Some([5.0; 3]))
            );
            assert_eq!(
                (header.periodic, header.units, header.cosmology),
                (None, None, None)
            );
            assert_eq!(header.kernel, Some(Kernel::CubicSpline));
            assert_eq!(supports(snapshot).unwrap(), [3.0]);
            assert_noted(snapshot, "cubic spline");
            assert_noted(snapshot, "periodic");
        },
    );
}

#[test]
fn gadget_4_has_its_options_in_config_and_parameters() {
    with_gas(
        |file| {
            (file
                .text("Config/PERIODIC", "")
                .text("Config/WENDLAND_C4_KERNEL", ""))
            .attribute("Header/BoxSize", &[8.0])
            .attribute("Config/LONG_Y_BITS", &[2.0])
            .attribute("Header/Time", &[0.5])
            .attribute("Header/Redshift", &[1.0])
            .attribute("Parameters/ComovingIntegrationOn", &[1])
            .attribute("Parameters/HubbleParam", &[0.7])
            .attribute("Parameters/UnitLength_in_cm", &[3.085678e21])
            .attribute("Parameters/UnitMass_in_g", &[1.989e43])
            .attribute("Parameters/UnitVelocity_in_cm_per_s", &[1e5])
        },
        |snapshot| {
            let header = snapshot.header();
            assert_eq!(
                (header.periodic, header.box_size),
                (Some(true), Some([8.0, 2.0, 8.0]))
            );
            assert_eq!(header.kernel, Some(Kernel::WendlandC4));
            let cosmology = header.cosmology.unwrap();
            assert_eq!(
                (cosmology.scale_factor, cosmology.hubble_parameter),
                (0.5, Some(0.7))
            );
            assert_eq!(header.units, Some(Units::GADGET));
            assert!((Units::GADGET.gravity_constant() / 43007.1 - 1.0).abs() < 1e-3);
        },
    );
}

#[test]
fn gizmo_numbers_its_kernels() {
    with_gas(
        |file| file.attribute("Header/Kernel_Function_ID", &[9]),
        |snapshot| {
            let header = snapshot.header();
            assert_eq!(
                (header.format, header.kernel),
                (Format::Gizmo, Some(Kernel::WendlandC6))
            );
        },
    );
}

#[test]
fn swift_lengths_are_multiplied_by_gamma() {
    let swift = |file: Fixture| file.scalars("PartType0/SmoothingLengths", &[2.0]);
    with_gas(
        |file| swift(file).attribute("HydroScheme/Kernel gamma", &[1.5]),
        |snapshot| assert_eq!(supports(snapshot).unwrap(), [3.0]),
    );
    with_gas(
        |file| {
            (swift(file).text("HydroScheme/Kernel function", "Quartic spline (M5)"))
                .attribute("Header/Dimension", &[2])
                .text("Parameters/InitialConditions:periodic", "0")
        },
        |snapshot| {
            assert_eq!(supports(snapshot).unwrap(), [2.0 * 1.977173]);
            assert_eq!(snapshot.header().periodic, Some(false));
            assert_noted(snapshot, "1.977173");
        },
    );
    with_gas(swift, |snapshot| {
        assert_fails(supports(snapshot), "kernel gamma");
        let request = Request::new().smoothing_lengths().kernel_gamma(2.5);
        assert_eq!(read(snapshot, 0, request).unwrap().smoothing_lengths, [5.0]);
    });
}

#[test]
fn arepo_cells_get_a_support_from_their_volume() {
    let unit_sphere = 4.0 / 3.0 * PI;
    for (name, value) in [("Volume", unit_sphere), ("Density", 2.0 / unit_sphere)] {
        with_gas(
            |file| {
                file.text("Config/VORONOI", "")
                    .scalars(&format!("PartType0/{name}"), &[value])
            },
            |snapshot| {
                assert_eq!(snapshot.header().format, Format::Arepo);
                assert!(snapshot.types()[0].has_smoothing_lengths);
                assert!((supports(snapshot).unwrap()[0] - 2.5).abs() < 1e-12);
                assert_noted(snapshot, name);
            },
        );
    }
    with_gas(
        |file| file.scalars("PartType0/Density", &[0.0]),
        |snapshot| assert_fails(supports(snapshot), "PartType0/Density is 0"),
    );
    with_gas(
        |file| file,
        |snapshot| assert_fails(supports(snapshot), "no SmoothingLength"),
    );
}

#[test]
fn tracers_are_left_out_with_a_note() {
    with_gas(
        |file| file.scalars("PartType3/TracerID", &[1]),
        |snapshot| assert_noted(snapshot, "PartType3 has no Coordinates"),
    );
}

#[test]
fn masses_come_from_a_dataset_or_else_the_table() {
    with_gas(
        |file| {
            (file.attribute("Header/MassTable", &[7.0, 3.0]))
                .vectors("PartType1/Coordinates", &positions(0..4))
                .vectors("PartType2/Coordinates", &positions(0..4))
        },
        |snapshot| {
            assert_eq!(snapshot.total_mass(0).unwrap(), 2.0);
            assert_noted(snapshot, "not from the MassTable");
            assert_eq!(read(snapshot, 1, Request::new()).unwrap().masses, [3.0; 4]);
            assert_fails(snapshot.total_mass(2), "type 2 has no Masses");
            assert_fails(snapshot.total_mass(3), "types present are [0, 1, 2]");
        },
    );
}
