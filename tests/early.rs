#![allow(dead_code)]
macro_rules! checks {
    ($($name:ident),* $(,)?) => {
        pub const CHECKS: &[crate::launch::Check] = &[$((stringify!($name), $name)),*];
    };
}
#[path="ranks/collectives.rs"] mod collectives;
#[path="ranks/gravity.rs"] mod gravity;
#[path="ranks/launch.rs"] mod launch;
#[path="ranks/lifecycle.rs"] mod lifecycle;
#[path="suite"] mod suite { pub mod reference; }
macro_rules! n { ($($n:ident=$s:literal),*) => {$(mod $n { #[test] fn t() { crate::launch::run_checks([stringify!($n),"t"],$s,&[crate::collectives::CHECKS,crate::gravity::CHECKS],&[|_|corpuscle::Device::cpu(),|_|corpuscle::Device::emulated(1)]) } })*} }
n!(one=1,two=2,three=3,eight=8);
